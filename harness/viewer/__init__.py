"""The local web viewer: routes and templates over the results that `render` lays out."""
