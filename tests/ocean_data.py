"""Made-up files that are laid out as those of Argo, ERA5, GEBCO and an ocean reanalysis are."""

from pathlib import Path

import numpy as np
import xarray as xr


def write_ocean_data(folder: Path) -> None:
    levels = ("N_PROF", "N_LEVELS")
    argo = {
        "PRES_ADJUSTED": (levels, [[4.0, 2000.0]], {"units": "decibar"}),
        "TEMP_ADJUSTED": (levels, [[9.0, 2.0]]),
        "PSAL_ADJUSTED": (levels, [[32.5, 34.5]]),
    }
    xr.Dataset(argo).to_netcdf(folder / "argo.nc")

    north, east = [52.0, 48.0], [-147.0, -143.0]
    degrees = {"latitude": north, "longitude": east}
    dates = np.array(["2020-06-01", "2020-07-01"], dtype="datetime64[ns]")
    ones = (("valid_time", *degrees), np.ones((2, 2, 2)))
    era5 = dict.fromkeys(["ewss", "nsss", "ssr", "str", "sshf", "slhf"], ones)
    xr.Dataset(era5, {"valid_time": dates, **degrees}).to_netcdf(folder / "era5.nc")

    gebco = {"elevation": (("lat", "lon"), [[-900.0, -500.0], [-700.0, -100.0]])}
    xr.Dataset(gebco, {"lat": north, "lon": east}).to_netcdf(folder / "gebco.nc")

    ocean = {"thetao": (("time", "depth", *degrees), np.full((2, 2, 2, 2), 8.0))}
    coordinates = {"time": dates, "depth": [0.5, 1200.0], **degrees}
    xr.Dataset(ocean, coordinates).to_netcdf(folder / "ocean.nc")
