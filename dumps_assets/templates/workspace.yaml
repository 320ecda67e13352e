# Loads the settings at $DUMPS_ASSETS_CONFIG, or else ./dumps.toml.
load_from:
  - python_module:
      module_name: dumps_assets.definitions
      location_name: dumps_assets
