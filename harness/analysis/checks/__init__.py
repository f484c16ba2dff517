"""The checks that a claim must survive. Each module has one, from `Evidence` to a `CheckResult`."""
