title: WaSS
author: the wass contributors
copyright: "2026"
only_build_toc_files: true # or the package's modules would be read as notebooks
exclude_patterns: [".*", _build]
execute:
  execute_notebooks: cache
  timeout: 900
  exclude_patterns: [notebooks/runs/*, notebooks/benchmarks/measure*.py] # these need data sets
bibtex_bibfiles: [book/references.bib]
sphinx:
  extra_extensions: [sphinx-mathjax-offline, sphinx_proof, sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions: {downloads: book/_ext, flags: book/_ext, listings: book/_ext, runs: book/_ext}
  config:
    nb_custom_formats:
      .py: [jupytext.reads, {fmt: "py:percent"}]
    myst_heading_anchors: 2 # so that page.md#heading works here as it does on GitHub
    nb_execution_show_tb: true
    nb_render_markdown_format: myst # so that a page's footer can link to other pages
    nb_output_stderr: remove # progress bars
    html_theme_options:
      navbar_persistent: []
      use_download_button: false # each page's foot offers a notebook that runs
      home_page_in_toc: true
      article_footer_items: [shared-code.html]
    templates_path: [book/_templates]
    html_context: {default_mode: auto} # the device's theme
    html_static_path: [book/_static]
    html_css_files: [wass.css]
    html_js_files: [wass.js]
    bibtex_reference_style: author_year
    default_role: literal # so that `name` in a docstring is code
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_ivar: true
    napoleon_attr_annotations: false
    strip_signature_backslash: true # or a fitted attribute loses its last underscore
