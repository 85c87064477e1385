"""The live controller: a thin shell that feeds the engine from watches and makes its writes."""
