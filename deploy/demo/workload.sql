-- Reports over the round-robin tables of star.sql.
SELECT TOP 10 c.name, SUM(s.amount) AS revenue
FROM sale s JOIN customer_scattered c ON c.id = s.customer_id
GROUP BY c.id, c.name ORDER BY revenue DESC, c.id;

SELECT p.category, COUNT(DISTINCT s.customer_id) AS customers
FROM sale s JOIN product p ON p.id = s.product_id
GROUP BY p.category;

SELECT COUNT(*) AS customers, AVG(amount) AS latest_amount
FROM (SELECT amount, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY id DESC) AS place FROM sale) ranked
WHERE place = 1;
