"""Real performances under simulated filming: pasted into a scene, and seen by a moving camera."""
