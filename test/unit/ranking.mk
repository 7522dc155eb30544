# The tests of ranking share a generated shop.

$(addprefix $(BUILD)/,split_test ranker_test evaluate_test fitting_test replay_test \
	neighbors_test network_shape_test sequence_test): \
	$(BUILD)/test/unit/market.o $(BUILD)/test/unit/toy.o
