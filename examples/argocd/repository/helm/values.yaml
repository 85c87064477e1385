replicas: 1 # the ApplicationSet sets it
