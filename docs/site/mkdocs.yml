# mkdocs serve -f docs/site/mkdocs.yml
# MkDocs refuses settings that lie beside the pages, hence this folder.
site_name: ftree
docs_dir: ..
site_dir: ../../build/site
exclude_docs: |
  /site/
  __pycache__/
use_directory_urls: false # so that the built pages also open from disk

hooks: [hooks.py]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - Your first tree: tutorial.md
  - Jobs:
      - Homework: jobs/homework.md
      - A credit decision: jobs/credit.md
      - Prices with intervals: jobs/prices.md
      - Survival: jobs/survival.md
      - A trial's subgroups: jobs/trial.md
      - A forest, and what drives it: jobs/forest.md
      - A new criterion: criteria.md
  - How-to:
      - Tables and files: data.md
      - Inspect and edit: inspecting.md
      - Print and draw: pictures.md
      - Prune: pruning.md
      - Grow a forest: forests.md
      - Fit beyond memory: dask.md
      - Save and load: saving.md
      - Export: exports.md
      - Use with scikit-learn: sklearn.md
      - Run experiments: lab.md
  - Concepts:
      - Trees as values: trees.md
      - The default recipe: default.md
      - ID3, C4.5 and CART: algorithms.md
      - Other kinds of tree: families.md
      - Pipelines: pipelines.md
      - Objectives: objectives.md
      - Architecture: architecture.md
  - Reference:
      - ftree: reference.md
      - Its modules: modules.md
      - The command: command.md
      - Performance: performance.md
      - Peers: peers.md
      - Changelog: changelog.md

theme:
  name: material
  font: false # which would be fetched from the network
  features: [navigation.sections, navigation.footer, toc.follow]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../..]
          options:
            extensions: [signatures.py]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_labels: false
            show_signature_annotations: false
            show_overloads: false
            separate_signature: true
            merge_init_into_class: true
            filters: ["!^_", "!^(of|estimate|prepare|record_for|loss_reads_columns)$"] # internal
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              warn_missing_types: false
              warn_unknown_params: false # the tests check these, keyword arguments included
