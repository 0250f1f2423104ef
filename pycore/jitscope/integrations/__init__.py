"""Where jitscope meets other things: files, hosts, browsers, documentation tools and notebooks."""
