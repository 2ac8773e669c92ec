replicas: 1
greeting: Hello
