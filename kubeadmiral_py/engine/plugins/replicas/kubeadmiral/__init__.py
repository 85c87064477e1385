"""KubeAdmiral's two planners, Spread and Binpack. Their quirks are kept on purpose."""
