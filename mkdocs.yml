site_name: HONOR
site_description: A handover xApp for the O-RAN near-RT RIC
site_dir: build/site
strict: true
theme:
  name: readthedocs
  highlightjs: false # It would be loaded from another host.
hooks: [docs/site_hooks.py]
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [xapp, ns3-scenario, training]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            show_signature_annotations: true
            members_order: source
            filters: ["!^_"]
nav:
  - index.md
  - tutorial.md
  - concepts.md
  - Guides:
      - trial.md
      - deployment.md
      - flexric.md
      - oai-ocudu.md
      - retraining.md
      - own-policy.md
      - extending.md
      - troubleshooting.md
  - Results:
      - results.md
      - performance.md
      - peers.md
  - Reference:
      - architecture.md
      - configuration.md
      - settings.md
      - monitoring.md
      - campaigns.md
      - suite.md
      - traces.md
      - testbed.md
      - simulators.md
      - macro.md
      - ns-o-ran.md
      - huc.md
      - e2.md
      - faults.md
      - api.md
