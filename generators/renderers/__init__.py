"""From a scene to tracks, to flat grey frames, or to OpenGL's frames."""
