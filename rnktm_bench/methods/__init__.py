"""Recognition methods: a package for each family, and `registry`, which names them."""
