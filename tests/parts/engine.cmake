# The engine's unit test answers the driver's calls itself.
target_link_options(test_engine PRIVATE -Wl,--wrap=driver_symbol)
