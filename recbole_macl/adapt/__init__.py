"""Everything that adapts RecBole 1.2.0 to current libraries and to this package."""
