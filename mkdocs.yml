site_name: Petiole
use_directory_urls: false  # So that the built site also opens from a disk.
exclude_docs: "*.py"
hooks: [docs/hooks.py]
watch: [README.md, src]

theme:
  name: readthedocs
  highlightjs: false  # It would come from the network.
  navigation_depth: 2
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            group_by_category: true
            members_order: alphabetical
            separate_signature: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Petiole: index.md
  - Walks:
      - walks/first-scan.md
      - walks/tray.md
      - walks/experiment.md
      - walks/photos.md
      - walks/forest.md
      - walks/correcting.md
      - walks/cluster.md
  - Look up:
      - troubleshooting.md
      - results.md
      - traits.md
      - inventory.md
      - growth.md
      - formats.md
      - photos.md
      - app.md
      - large.md
      - models.md
      - training.md
      - evaluating.md
      - commands.md
      - python.md
      - reference.md
  - Measured:
      - accuracy.md
      - speed.md
  - For contributors:
      - contributing/index.md
      - contributing/segmentation.md
      - contributing/engine.md
      - contributing/measuring.md
      - contributing/files.md
      - contributing/photos.md
      - contributing/weights.md
      - contributing/simulation.md
      - contributing/simulated-trees.md
