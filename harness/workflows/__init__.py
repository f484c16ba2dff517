"""The steps that several of the API's functions share."""
