"""Reading motion capture of any humanoid rig."""
