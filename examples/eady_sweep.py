"""Eady growth against Richardson number: `python examples/eady_sweep.py` draws eady_sweep.png.

Each run holds one wavelength of the fastest mode, by Stone's (1970) estimate, at a tiny amplitude.
"""

import matplotlib.pyplot as plt
import numpy as np

import halocline

F, N, DEPTH = 1e-4, 3e-3, 100


def stone_growth(richardson: float) -> float:
    return F * float(np.sqrt(5 / 54 / (1 + richardson)))


def measured_growth(richardson: float) -> float:
    shear, e_fold = N / np.sqrt(richardson), 1 / stone_growth(richardson)
    wavelength = 2 * np.pi * shear * DEPTH / F * np.sqrt((1 + richardson) / 2.5)
    case = {
        "grid": {"size": [32, 1, 16], "x": [0, wavelength], "y": [0, wavelength], "z": [-DEPTH, 0]},
        "physics": {"coriolis": F, "buoyancy": "b"},
        "fields": {
            "u": {"background": f"{shear} * (z + {DEPTH})"},
            "v": {"initial": f"1e-9 * cos(2 * pi * x / {wavelength}) * z / {DEPTH}"},
            "b": {"background": f"-{F * shear} * y + {N**2} * z"},
        },
        "time": {"stop": 10 * e_fold},
    }
    amplitudes: list[float] = []
    with halocline.Simulation(case) as simulation:
        simulation.add_callback(lambda now: amplitudes.append(now.field("v").std()), every=e_fold)
        simulation.run()
    # By then the other modes are left behind.
    return float(np.log(amplitudes[10] / amplitudes[7])) / (3 * e_fold)


def main() -> None:
    numbers = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0]
    rates = [measured_growth(richardson) / F for richardson in numbers]
    for richardson, rate in zip(numbers, rates, strict=True):
        print(
            f"Ri = {richardson:3g}: {rate:.4f} f, and by Stone {stone_growth(richardson) / F:.4f} f"
        )
    smooth = np.geomspace(1, 100)
    plt.loglog(
        smooth, [stone_growth(richardson) / F for richardson in smooth], label="Stone (1970)"
    )
    plt.loglog(numbers, rates, "o", label="Halocline")
    plt.xlabel("Richardson number")
    plt.ylabel("growth rate / f")
    plt.legend()
    plt.savefig("eady_sweep.png", bbox_inches="tight")


if __name__ == "__main__":
    main()
