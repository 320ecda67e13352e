from dumps_assets.cli import main

raise SystemExit(main())
