"""An opened model: its module tree, its functions and their inputs."""
