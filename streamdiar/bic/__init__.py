"""The BIC paper, whole: cepstra, ΔBIC, its live and offline engines, and its two baselines."""
