"""The texture unit: descriptors, texel formats, formatted buffer access, images and sampling."""
