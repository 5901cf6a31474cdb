# pip install '.[docs]' && mkdocs serve
site_name: acl
site_dir: build/site
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          # The source is read, not imported, so the site needs no build of acl.
          paths: [.]
          options:
            allow_inspection: false
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - The first hour: index.md
  - Guides:
      - images.md
      - text-and-speech.md
      - language-models.md
      - profiling.md
      - quantization.md
      - threads.md
  - Switching:
      - from-onnxruntime.md
      - from-litert.md
      - from-compute-library.md
  - Models and rules:
      - networks.md
      - onnx-operators.md
      - tflite.md
      - command-line.md
      - operators.md
      - compatibility.md
  - Reference:
      - reference/index.md
      - reference/networks.md
      - reference/operators.md
      - reference/layers.md
      - reference/activations.md
      - reference/elementwise.md
      - reference/arrays.md
      - reference/images.md
      - reference/signals.md
      - reference/quantization.md
      - reference/runtime.md
      - reference/kernels.md
      - reference/ort.md
  - Speed:
      - scoreboard.md
      - performance.md
      - arm.md
  - Maintainers:
      - architecture.md
      - passes.md
      - micro-kernels.md
      - cross-compiling.md
      - testing.md
