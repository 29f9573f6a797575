# The libraries that jobs import, from conda-forge. Keep the list in step with pyproject.toml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - charset-normalizer >=3.4
  - filelock >=3.16
  - jinja2 >=3.1
  - matplotlib-base >=3.9
  - numba >=0.61
  - numpy >=2.1
  - pandas >=2.2
  - platformdirs >=4
  - pyarrow >=18
  - pydantic >=2.10
  - scikit-learn >=1.6
  - scipy >=1.14
  - statsmodels >=0.14
  - pip
  - pip:
      - bed-reader>=1
      - python-calamine>=0.12
