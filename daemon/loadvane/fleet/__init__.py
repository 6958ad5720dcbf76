"""Run many jobs, and many sites, on the cores of this computer or on a Dask cluster."""
