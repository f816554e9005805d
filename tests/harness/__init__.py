"""What the Python tests share: throwaway warehouses, an exact client and the sqllogictest runner."""
