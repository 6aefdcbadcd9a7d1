"""The preferred values of side-chain torsions, rounded from the rotamers of Lovell et al., Proteins 40, 389 (2000)."""

from typing import NamedTuple


class TorsionWells(NamedTuple):
    centers_degrees: tuple[float, ...]
    probabilities: tuple[float, ...]
    standard_deviation_degrees: float


CHI1_WELLS = TorsionWells((63.0, -177.0, -65.0), (0.15, 0.33, 0.52), 11.0)  # in the order of `p_chi1`
_ALIPHATIC = TorsionWells((65.0, 180.0, -65.0), (0.12, 0.68, 0.2), 13.0)
_HYDROXYL = TorsionWells((65.0, 180.0, -65.0), (0.33, 0.34, 0.33), 30.0)
_BENZENE = TorsionWells((85.0, -95.0, 120.0, -60.0, 160.0, -20.0), (0.3, 0.3, 0.14, 0.14, 0.06, 0.06), 17.0)
_CARBOXYLATE = TorsionWells((-20.0, 160.0, 50.0, -130.0), (0.36, 0.36, 0.14, 0.14), 28.0)
_AMIDE = TorsionWells((-45.0, 30.0, 125.0, -115.0), (0.5, 0.3, 0.12, 0.08), 30.0)

_WELLS = {
    ("ARG", "chi3"): TorsionWells((65.0, 180.0, -65.0), (0.23, 0.44, 0.33), 13.0),
    ("ARG", "chi4"): TorsionWells((90.0, 180.0, -90.0), (0.26, 0.44, 0.3), 18.0),
    ("ASN", "chi2"): _AMIDE,
    ("ASP", "chi2"): _CARBOXYLATE,
    ("CYS", "chi2"): _HYDROXYL,
    ("GLN", "chi3"): _AMIDE,
    ("GLU", "chi3"): _CARBOXYLATE,
    ("HIS", "chi2"): TorsionWells((75.0, 170.0, -75.0), (0.37, 0.13, 0.5), 22.0),
    ("ILE", "chi2"): TorsionWells((70.0, 170.0, -60.0), (0.06, 0.78, 0.16), 11.0),
    ("LEU", "chi2"): TorsionWells((63.0, 174.0, -60.0), (0.34, 0.65, 0.01), 11.0),
    ("MET", "chi3"): TorsionWells((72.0, 180.0, -70.0), (0.32, 0.27, 0.41), 19.0),
    ("PHE", "chi2"): _BENZENE,
    ("SER", "chi2"): _HYDROXYL,
    ("THR", "chi2"): _HYDROXYL,
    ("TRP", "chi2"): TorsionWells((95.0, -5.0, -100.0), (0.53, 0.16, 0.31), 17.0),
    ("TYR", "chi2"): _BENZENE,
    ("TYR", "chi6"): TorsionWells((0.0, 180.0), (0.5, 0.5), 25.0),
}


def get_torsion_wells(residue_name: str, torsion_name: str) -> TorsionWells:
    return CHI1_WELLS if torsion_name == "chi1" else _WELLS.get((residue_name, torsion_name), _ALIPHATIC)
