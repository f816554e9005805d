-- A small star schema: 4 million sales to 400,000 customers, each stored under several distributions.
SET NOCOUNT ON;
DROP TABLE IF EXISTS sale, sale_by_customer, customer, customer_scattered, customer_everywhere, product;

CREATE TABLE product WITH (DISTRIBUTION = REPLICATE) AS
SELECT value AS id,
       CONCAT('Product ', value) AS name,
       CHOOSE(1 + value % 4, 'Books', 'Garden', 'Music', 'Tools') AS category
FROM GENERATE_SERIES(1, 1000);

CREATE TABLE customer WITH (DISTRIBUTION = HASH(id)) AS
SELECT value AS id,
       CONCAT('Customer ', value) AS name,
       CHOOSE(1 + value % 5, 'Africa', 'America', 'Asia', 'Europe', 'Oceania') AS region
FROM GENERATE_SERIES(1, 400000);

CREATE TABLE sale WITH (DISTRIBUTION = ROUND_ROBIN) AS
SELECT value AS id,
       CAST(1 + CAST(value AS bigint) * 7919 % 400000 AS int) AS customer_id,
       1 + value % 997 AS product_id,
       DATEADD(day, value / 4000, CAST('2024-01-01' AS date)) AS sold_on,
       CAST(1 + value % 9973 / 100.0 AS decimal(9, 2)) AS amount
FROM GENERATE_SERIES(1, 4000000);

CREATE TABLE sale_by_customer WITH (DISTRIBUTION = HASH(customer_id)) AS SELECT * FROM sale;
CREATE TABLE customer_scattered WITH (DISTRIBUTION = ROUND_ROBIN) AS SELECT * FROM customer;
CREATE TABLE customer_everywhere WITH (DISTRIBUTION = REPLICATE) AS SELECT * FROM customer;
