"""Scripts that run inside other programs' Pythons. `installer.assemble_script` inlines the modules they import."""
