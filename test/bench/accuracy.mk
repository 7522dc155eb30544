# The accuracy benchmarks. ACCURACY_FLAGS takes the options of `-m accuracy --help`.

ACCURACY = test/server.sh $(RUN_PYTHON) -m accuracy

.PHONY: bench-accuracy bench-ablation bench-noise bench-paper
bench-accuracy: all
	+$(ACCURACY) peers $(ACCURACY_FLAGS)

bench-ablation: all
	+$(ACCURACY) ablation $(ACCURACY_FLAGS)

bench-noise: all
	+$(ACCURACY) noise --tasks ijcai $(ACCURACY_FLAGS)

bench-paper: all
	+$(ACCURACY) alone --tasks ijcai --options '{"preset": "paper", "dim": 16}' $(ACCURACY_FLAGS)
