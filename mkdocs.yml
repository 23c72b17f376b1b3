site_name: jaxrel
site_description: What can a sparse sample resolve?
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false
hooks: [tools/api_page.py]
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { warn_missing_types: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
nav:
  - A first analysis: index.md
  - concepts.md
  - Tasks:
      - partitions.md
      - bootstrap.md
      - estimators.md
      - comparing.md
      - dependence.md
      - simulation.md
      - informative.md
      - power-laws.md
      - selection.md
      - clustering.md
      - spikes.md
      - networks.md
      - contacts.md
  - Your data:
      - files.md
      - command-line.md
      - datasets.md
  - gallery.md
  - Going further:
      - kernels.md
      - hardware.md
      - What an H100 would do: gpu-model.md
  - Reference:
      - api.md
      - limits.md
      - benchmarks.md
      - development.md
