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
exclude_docs: |
  conftest.py
  __pycache__/
hooks: [tools/api_page.py]
markdown_extensions:
  - pymdownx.betterem # or the stars of two Q* in a paragraph would mark emphasis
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
  - inputs-and-results.md
  - Tasks:
      - levels.md
      - partitions.md
      - bootstrap.md
      - estimators.md
      - probabilities.md
      - comparing.md
      - divergence.md
      - extrapolation.md
      - information.md
      - dependence.md
      - simulation.md
      - informative.md
      - training.md
      - power-laws.md
      - selection.md
      - grouping.md
      - clustering.md
      - spikes.md
      - networks.md
      - couplings.md
      - maximum-entropy.md
      - contacts.md
  - Your data:
      - files.md
      - command-line.md
      - datasets.md
  - Methods:
      - Supported levels: methods/levels.md
      - Partitions: methods/partitions.md
      - The bootstrap: methods/bootstrap.md
      - Entropy estimators: methods/estimators.md
      - Probabilities: methods/probabilities.md
      - Comparing samples: methods/comparing.md
      - Divergence: methods/divergence.md
      - Extrapolation: methods/extrapolation.md
      - Mutual information: methods/information.md
      - Dependent observations: methods/dependence.md
      - Simulation: methods/simulation.md
      - Most informative samples: methods/informative.md
      - Expected relevance: methods/training.md
      - Power laws: methods/power-laws.md
      - Choosing variables: methods/selection.md
      - Grouping variables: methods/grouping.md
      - Clusters: methods/clustering.md
      - Multiscale relevance: methods/spikes.md
      - Networks: methods/networks.md
      - Significant couplings: methods/couplings.md
      - Maximum entropy: methods/maximum-entropy.md
      - Contacts: methods/contacts.md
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
