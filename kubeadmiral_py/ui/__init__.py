"""The fleet in a browser. It only reads. Start at `server.py`, and for the page at `static/main.js`."""
