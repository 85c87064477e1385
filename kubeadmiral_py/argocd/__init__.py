"""The bridge between Argo CD and the scheduler. It does the work of KubeAdmiral's other controllers.

Start reading at `placements.py`. docs/argocd.md says what it promises.
"""
