"""The methods that the papers compare with, a frozen DINOv2, and a control."""
