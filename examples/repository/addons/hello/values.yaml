greeting: Hello, ${{ cluster.vars.city }}
