"""The everyday walker against experiments on people who wear no device."""
