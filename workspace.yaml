load_from:
  - python_module:
      module_name: oms_assets
      working_directory: .
  - python_module:
      module_name: oms_assets.evaluation
      working_directory: .
