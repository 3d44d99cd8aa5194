.PHONY: demo test build packages samples

demo: build ## Separate a sample into plaza_separated/
	target/release/reprocs separate sample_videos/plaza.mp4 --train 200 --overwrite

test: packages ## Run every test
	cargo test --release --locked

build: packages ## Build target/release/reprocs
	cargo build --release --locked

packages: ## Install the system packages that are missing
	@scripts/system-packages

samples: packages ## Render sample_videos/ again
	cargo run --release --locked --example render_samples -- sample_videos
