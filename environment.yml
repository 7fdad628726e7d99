# From the top of a checkout: conda env create --file environment.yml
name: hadoop-workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - openjdk=17
  - maven
  - pip
  - pip:
      - --editable .
