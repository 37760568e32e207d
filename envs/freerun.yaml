# What jobs run in under `--sdm conda`. The workflow adds freerun itself to their path.
# Snakemake copies this file elsewhere, so it cannot include requirements.txt: a test keeps the
# two in step.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - defusedxml==0.7.1
      - filelock==4.7.0
      - ijson==3.6.0
      - jinja2==3.1.6
      - langcodes==3.5.2
      - matplotlib==3.11.2
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pooch==1.9.0
      - pyarrow==27.0.0
      - pycountry==26.2.16
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - regex==2027.1.3
      - rich==15.0.0
      - rouge-score==0.1.2
      - sacrebleu==2.6.0
      - sacremoses==0.2.0
      - safetensors==0.8.0
      - sentencepiece==0.2.3
      - tensorboard==2.22.0
      - torch>=2.11,<=2.13.0
      - tqdm==4.70.2
      - transformers==5.27.1
      - typer==0.36.0
