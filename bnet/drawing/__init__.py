"""Pictures: model to pydot to SVG, PNG or PDF; and plots of distributions."""
