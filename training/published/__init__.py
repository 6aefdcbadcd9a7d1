"""Trains CSI, PCI-SS and PsiCSI, and reproduces the tables of their papers."""
