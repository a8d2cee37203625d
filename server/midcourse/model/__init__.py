"""The Messages API. The only package that imports anthropic."""
