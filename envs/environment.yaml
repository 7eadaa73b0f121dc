# conda env create -f envs/environment.yaml && conda activate mimicdp && pip install -e .
name: mimicdp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
