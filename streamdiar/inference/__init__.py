"""The mathematics, as pure functions. Equation numbers are those of the VB-HMM paper."""
