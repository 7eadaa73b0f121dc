# In a clone: conda env create -f envs/environment.yaml && conda activate mimicdp
name: mimicdp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable ..
