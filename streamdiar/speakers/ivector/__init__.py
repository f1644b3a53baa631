"""The VB-HMM paper's i-vector system: PLP, the UBM, total variability and PLDA."""
