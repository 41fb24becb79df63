"""Reports without Qt: `content` converts results to blocks, and `render` writes blocks to files."""
