watch: [shop]
reader_roles: [frozen_reader]
alerts: {max_per_run: 2}
suggest: {embedding_model: null}
