"""Stand-ins for KubeAdmiral's other controllers and for kubelets. `fleet.py` puts them together.

Each compares all that it watches with what should be there, whenever something changes. That is plain, and is quick
enough for the few hundred objects that a sandbox holds.
"""
